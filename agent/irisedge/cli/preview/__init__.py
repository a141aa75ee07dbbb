"""The page for aiming and focusing a camera."""
