"""Which settings may be set remotely, and how they combine with a kiosk's own. Pure.

The broker, credentials, keys, paths and the source are not listed, so no deployment can cut a kiosk off,
send its answers elsewhere or make it read something else. Nor is `pair_pattern`, which decides what part of a
file's name is sent.
"""

import difflib
from typing import Annotated, Any

from pydantic import ConfigDict, TypeAdapter, ValidationError

from irisedge.core.errors import describe_invalid
from irisedge.settings import KioskSettings, Settings
from irisedge.updates.messages import Cause, SettingValues, UpdateError

PICTURE = ("width", "height", "pixel_format", "bit_depth", "exposure", "gain", "rotate", "mirror")
CAMERA = (*PICTURE, "stall_s")
VISITS = ("leave_s", "pair_wait_s")
REPORTING = ("health_interval_s", "metrics_port")
PRIVACY_MODES = ("counts_only", "triggered", "delete_after")
COUNTS = ("counts_minimum", "counts_interval_s")
PRIVACY = (*PRIVACY_MODES, *COUNTS)  # for each, the larger value is the stricter
ALLOWED = (*CAMERA, *VISITS, *REPORTING, *PRIVACY, "group")


def check_allowed(key: str) -> None:
    if key in ALLOWED:
        return
    if key in Settings.model_fields:
        raise UpdateError(Cause.FORBIDDEN_SETTING, f"{key} can only be set on the kiosk")
    hint = difflib.get_close_matches(key[:64], ALLOWED, n=1, cutoff=0)[0]
    raise UpdateError(Cause.FORBIDDEN_SETTING, f"{key[:64]} is not a setting; did you mean {hint}?")


def parse_setting(key: str, value: object) -> Any:
    """The value as JSON holds it. Rules that involve other settings are left to `apply_settings`."""
    check_allowed(key)
    field = Settings.model_fields[key]
    kind: Any = Annotated[field.annotation, field]
    adapter = TypeAdapter(kind, config=ConfigDict(allow_inf_nan=False))
    try:
        return adapter.dump_python(adapter.validate_python(value), mode="json")
    except ValidationError as error:
        raise UpdateError(Cause.INVALID_SETTING, f"{key}: {describe_invalid(error)}") from None


def apply_settings[Local: KioskSettings](local: Local, values: SettingValues) -> Local:
    """`local` with those of `values` that it has. Raises `UpdateError`, which names the setting at fault."""
    if not values:
        return local
    for key in values:
        check_allowed(key)
    own = dict(local)
    arguments: dict[str, Any] = {key: values.get(key, value) for key, value in own.items()}
    try:
        merged = type(local)(**arguments)
    except ValidationError as error:
        raise UpdateError(Cause.INVALID_SETTING, describe_invalid(error)) from None
    for key in PRIVACY if own.get("counts_only") else PRIVACY_MODES:
        if key in own and getattr(merged, key) < own[key]:
            detail = f"{key} may not be looser than the kiosk's own, {str(own[key]).lower()}"
            raise UpdateError(Cause.LOOSER_PRIVACY, detail)
    return merged


def still_valid(local: KioskSettings, values: SettingValues) -> SettingValues:
    """Those of `values` that fit `local`, which may have been edited since they were accepted."""
    kept: SettingValues = {}
    for key in sorted(values, key=lambda key: key not in PRIVACY):
        together = {"width", "height"} if key in ("width", "height") else {key}
        trying = kept | {name: values[name] for name in together & values.keys()}
        try:
            apply_settings(local, trying)
        except UpdateError:
            continue
        kept = trying
    return kept
