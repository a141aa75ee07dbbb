"""Remote updates on a kiosk: models, shadow models and settings, all from one signed deployment.

    signing -> desired -> download -> trial -> store -> selector -> probation
                       -> allowed_settings -> remote_settings

The agent uses only `Updater` and `RemoteSettings`.
"""
