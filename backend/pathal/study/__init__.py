"""Every rule about a study."""
