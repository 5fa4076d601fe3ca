"""Words for the inputs and actions of Gymnasium's own environments.

They serve only to word rules, and learning never reads them.
"""

from typing import Any

import gymnasium
from gymnasium.spaces import Box

CAR = "position velocity"
LANDER = "x y x_speed y_speed angle spin left_leg right_leg"
# By an environment's class: its inputs, its discrete actions, its continuous ones.
WORDS = {
    "AcrobotEnv": ("cos1 sin1 cos2 sin2 spin1 spin2", "back coast forward", ""),
    "BlackjackEnv": ("total dealer usable_ace", "stick hit", ""),
    "CartPoleEnv": ("position velocity angle spin", "left right", ""),
    "CliffWalkingEnv": ("cell", "up right down left", ""),
    "Continuous_MountainCarEnv": (CAR, "", "force"),
    "FrozenLakeEnv": ("cell", "left down right up", ""),
    "HopperEnv": (
        "height tilt thigh leg foot x_speed z_speed "
        "tilt_spin thigh_spin leg_spin foot_spin",
        "",
        "thigh_torque leg_torque foot_torque",
    ),
    "InvertedPendulumEnv": ("position angle velocity spin", "", "force"),
    "LunarLander": (LANDER, "coast left main right", "main side"),
    "MountainCarEnv": (CAR, "left coast right", ""),
    "PendulumEnv": ("cos sin spin", "", "torque"),
    "SwimmerEnv": (
        "heading joint1 joint2 x_speed y_speed spin spin1 spin2",
        "",
        "torque1 torque2",
    ),
    "TaxiEnv": ("state", "south north east west pick_up drop_off", ""),
}


def known_words(env: gymnasium.Env[Any, Any]) -> tuple[list[str], list[str]]:
    """Name inputs and actions, unless a wrapper may have changed their meaning."""
    kind, layer = type(env.unwrapped), env
    if not kind.__module__.startswith("gymnasium.") or kind.__name__ not in WORDS:
        return [], []
    inputs, discrete, continuous = WORDS[kind.__name__]
    actions = continuous if isinstance(env.action_space, Box) else discrete
    while isinstance(layer, gymnasium.Wrapper):
        if isinstance(layer, gymnasium.ObservationWrapper) or (
            layer.observation_space is not layer.env.observation_space
        ):
            inputs = ""
        if isinstance(layer, gymnasium.ActionWrapper) or (
            layer.action_space is not layer.env.action_space
        ):
            actions = ""
        layer = layer.env
    return inputs.split(), actions.split()
