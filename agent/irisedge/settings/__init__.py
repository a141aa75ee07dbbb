"""Every setting is at once a flag, an `IRISEDGE_*` variable and a TOML key, in that order of precedence."""

from irisedge.settings.fields import BrokerSettings, Settings, SourceSettings
from irisedge.settings.loading import load_settings

__all__ = ["BrokerSettings", "Settings", "SourceSettings", "load_settings"]
