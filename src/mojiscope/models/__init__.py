"""Networks, with the channels that feed them and the heads that they end in."""
