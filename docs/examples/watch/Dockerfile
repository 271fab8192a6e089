# Build it beside the tarball that `npm pack` makes.
FROM node:24-slim
WORKDIR /app
COPY trueup-*.tgz ./
RUN npm install ./trueup-*.tgz
USER 1000
ENTRYPOINT ["node", "node_modules/.bin/trueup"]
