"""Shipping a model, a shadow model or settings.

A wave is a field of the target's one signed deployment. So each step of a rollout is a single retained
message, an interrupted rollout is whole on the broker, and no device override is ever made for it.

    models, settings -> waves -> monitor -> progress -> changes -> plans
                              -> publisher -> retained
"""
