"""What every stage shares: assignments, cases, plain values and the result record."""
