# Started afresh for each test file by: LAB_LOCALSTACK=docker npm run test:localstack
name: everynode-lab
services:
  localstack:
    # The last release that needs no licence. The lab's runner calls the functions, so it gets no Docker socket.
    image: localstack/localstack:4.14.0
    env_file: settings.env
    environment:
      LOCALSTACK_HOST: localhost:${LOCALSTACK_PORT:-4566}
    ports:
      - 127.0.0.1:${LOCALSTACK_PORT:-4566}:4566
