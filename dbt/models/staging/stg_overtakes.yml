models:
  - name: stg_overtakes
    description: >
      One row a change of places, on the road or through a stop or a penalty. The feed misses some.
