"""The record of background work: claims, heartbeats, attempts and cancellation."""
