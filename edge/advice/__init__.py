"""From a finding to a decision: urgency, ranked actions and timing."""
