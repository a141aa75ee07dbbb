"""Settings for the demo's kiosks."""

from pathlib import Path
from typing import Any

from pydantic_settings import BaseSettings, PydanticBaseSettingsSource

from irisedge.settings import Settings


class DemoSettings(Settings):
    """Arguments alone: a real kiosk's `IRISEDGE_*` variables must not reach the demo."""

    @classmethod
    def settings_customise_sources(
        cls, settings_cls: type[BaseSettings], init_settings: PydanticBaseSettingsSource, *_: Any, **__: Any
    ) -> tuple[PydanticBaseSettingsSource, ...]:
        return (init_settings,)


def kiosk_settings(broker: str, folder: Path, device: str, **more: Any) -> Settings:
    return DemoSettings(
        broker=broker, mqtt_version="3.1.1", device_id=device, state_dir=folder / device, **more
    )
