"""Every setting is at once a flag, an `IRISEDGE_*` variable and a TOML key, in that order of precedence."""

from irisedge.settings.agent import KioskSettings, Settings
from irisedge.settings.broker import BrokerSettings
from irisedge.settings.loading import load_settings
from irisedge.settings.source import SourceSettings

__all__ = ["BrokerSettings", "KioskSettings", "Settings", "SourceSettings", "load_settings"]
