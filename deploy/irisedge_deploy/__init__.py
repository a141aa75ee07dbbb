"""Signing and staged rollout of models, on the operator's machine."""
