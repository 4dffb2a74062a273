"""What every kind of job shares: the plan, the map task, the reduce task and the commit."""
