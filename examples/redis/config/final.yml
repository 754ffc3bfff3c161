name: redis
