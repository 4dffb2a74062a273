"""Turn a call into a plan, hand it to a runner, and wrap what comes back."""
