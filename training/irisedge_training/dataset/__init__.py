"""From manifests to crops, and from subjects to splits."""
