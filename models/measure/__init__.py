"""From captures to the tables: select, align, derive, flag, aggregate. `pipeline` has the order."""
