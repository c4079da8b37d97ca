"""The web application and its access rules. It holds no rule about a study."""
