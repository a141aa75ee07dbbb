import pytest

from irisedge.vision.roll import upright_rotation


@pytest.mark.parametrize(
    ("roll", "rotate", "mirror", "expected"),
    [
        (95, 0, False, 270),
        (95, 0, True, 90),
        (-172, 0, False, 180),
        (-80, 270, False, 0),
        (20, 90, False, None),
        (48, 0, False, None),
    ],
)
def test_the_rotate_setting_that_mends_a_roll(roll, rotate, mirror, expected):
    assert upright_rotation(roll, rotate, mirror) == expected
