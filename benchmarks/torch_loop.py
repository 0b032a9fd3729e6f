"""The training loop that a user of plain torch would write."""

import torch

from relulab.network import Network


class AdamLoop:
    """One network in float32, trained on relulab's objective. ``decay_steps`` gives a cosine decay to 1e-5."""

    def __init__(self, problem, width, lr=1e-3, *, decay_steps=None, fused=None):
        torch.manual_seed(0)
        self.X, self.Y = (torch.tensor(array, dtype=torch.float32) for array in (problem.X, problem.Y))
        self.hidden, self.output = torch.nn.Linear(self.X.shape[1], width), torch.nn.Linear(width, self.Y.shape[1])
        # The loss below is the objective times 2/T, which spares the loop an operation.
        decay = problem.lam * 2 / self.Y.shape[1]
        groups = [
            {"params": [self.hidden.weight, self.output.weight], "weight_decay": decay},
            {"params": [self.hidden.bias, self.output.bias]},
        ]
        self.optimizer = torch.optim.Adam(groups, lr=lr, eps=1e-8 * 2 / self.Y.shape[1], fused=fused)
        self.schedule = decay_steps and torch.optim.lr_scheduler.CosineAnnealingLR(self.optimizer, decay_steps, 1e-5)

    def run(self, steps):
        for _ in range(steps):
            self.optimizer.zero_grad()
            torch.nn.functional.mse_loss(self.output(torch.relu(self.hidden(self.X))), self.Y).backward()
            self.optimizer.step()
            if self.schedule:
                self.schedule.step()

    def network(self):
        parameters = (self.hidden.weight, self.hidden.bias, self.output.weight.T, self.output.bias)
        W, b, V, c = (parameter.detach().double().numpy() for parameter in parameters)
        return Network(W, b, V, c=c)
