"""Compare human and machine speech recognition fairly."""
