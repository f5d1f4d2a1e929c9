"""What the merge pass needs: likely pairs, the rules for where a claim may be cut, and a check on new wording."""
