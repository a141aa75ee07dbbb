"""Remote model updates on a kiosk.

    signed state -> signing -> desired -> download -> trial -> store -> swap -> probation

`signing` and `desired` are pure. `updater` is all that the agent sees.
"""
