"""Every setting is at once a flag, an `IRISEDGE_*` variable and a TOML key, in that order of precedence."""

from irisedge.settings.fields import BrokerSettings, CameraSettings, Settings
from irisedge.settings.loading import load_settings

__all__ = ["BrokerSettings", "CameraSettings", "Settings", "load_settings"]
