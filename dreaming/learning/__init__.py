"""What the replay pass needs: the policy, a check on any judge's lessons, and where a lesson waits or goes."""
