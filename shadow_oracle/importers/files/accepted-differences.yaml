# Differences that someone has reviewed, each with its reason. `shadow review` and `shadow accept` add them.
accepted: []
