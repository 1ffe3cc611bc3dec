"""The search over rate laws: few reactions, each with orders, saturation, inhibition or a changing catalyst."""
