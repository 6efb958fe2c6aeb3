#!/bin/sh
# A POST places an order. Every request is answered with the totals.
place=
[ "$REQUEST_METHOD" != POST ] || place='INSERT INTO orders DEFAULT VALUES;'
if totals=$(psql -qAtc "$place SELECT count(*) || ' ordered, ' || count(shipped) || ' shipped' FROM orders"); then
  printf 'Content-Type: text/plain\r\n\r\n%s: %s\n' "$GREETING" "$totals"
else
  printf 'Status: 503 Service Unavailable\r\nContent-Type: text/plain\r\n\r\nThe database is away.\n'
fi
