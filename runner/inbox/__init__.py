"""The interactive `sca inbox`: its screens, key handling and final prompts."""
