"""Where the data lands: archives, warehouses and dbt builds."""
