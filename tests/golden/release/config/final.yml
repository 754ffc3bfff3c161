name: golden
