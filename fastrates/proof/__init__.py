"""The claims on trial, and the audit of the proof."""
