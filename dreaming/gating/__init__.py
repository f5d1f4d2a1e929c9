"""What the gate needs: the guards on a change, the proposals that wait, and what a person has refused."""
