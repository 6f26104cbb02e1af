models:
  - name: base_weather
    description: One row a weather reading, about one a minute.
