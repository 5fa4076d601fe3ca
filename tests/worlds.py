"""Small environments whose right answers are known."""

import gymnasium as gym
import numpy as np
from gymnasium import spaces


class Corridor(gym.Env):
    """Go right to the last of 5 cells. `show` turns a cell into an observation."""

    action_space = spaces.Discrete(2)

    def __init__(self, space=None, show=int, step=0.0, goal=1.0):
        self.observation_space, self.show = space or spaces.Discrete(5), show
        self.rewards = step, goal

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.cell, self.steps = int(self.np_random.integers(4)), 0
        return self.show(self.cell), {}

    def step(self, action):
        self.cell, self.steps = max(0, self.cell + 2 * action - 1), self.steps + 1
        is_over = self.cell == 4
        return self.show(self.cell), self.rewards[is_over], is_over, self.steps > 11, {}

    def is_solved_by(self, model):
        return [model.act(self.show(cell)) for cell in range(4)] == [1] * 4


def track(**rewards):
    """The corridor in metres, far from the origin and without bounds."""
    space = spaces.Box(-np.inf, np.inf, (1,), np.float64)
    return Corridor(space, lambda cell: np.array([1000 + 0.25 * cell]), **rewards)


class Treadmill(gym.Env):
    """Each step pays 1 and ends the episode, in one way or the other."""

    action_space = spaces.Discrete(2)

    def __init__(self, space, terminates):
        self.observation_space, self.terminates = space, terminates
        space.seed(0)
        self.seen = space.sample()

    def reset(self, *, seed=None, options=None):
        return self.seen, {}

    def step(self, action):
        return self.seen, 1.0, self.terminates, not self.terminates, {}


def short_pole():
    return gym.make("CartPole-v1", max_episode_steps=60)
