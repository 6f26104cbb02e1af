name: tiny
profile: f1stream
vars: {offset: 0}
models:
  +schema: gold
seeds:
  +schema: staging
