# The app is a few shell scripts: PostgreSQL's image has its client, and BusyBox a web server.
FROM postgres:18-alpine
COPY --from=busybox:1.37-musl /bin/busybox /app/bin/httpd
COPY . /app
RUN chmod -R a+rX /app && chmod a+x /app/bin/* /app/www/cgi-bin/*
ENV PATH=/app/bin:$PATH PGHOST=db PGUSER=postgres
USER nobody
ENTRYPOINT ["with-password"]
STOPSIGNAL SIGTERM
