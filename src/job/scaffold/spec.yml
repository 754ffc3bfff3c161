---
name: "JOB"
description: Writes a greeting to its log. Colocate it with the job `bpm`, from the bpm release.

templates:
  bpm.yml.hbs: config/bpm.yml
  greet.hbs: bin/greet

# `boshpack` is not a real package. It stops `bosh create-release`, which cannot compile Handlebars.
# `boshpack release eject` writes a copy of the release that it can build.
packages: [boshpack]

properties:
  greeting:
    description: What to write.
    default: Hello
    schema: string
  interval:
    description: The seconds between greetings.
    default: 60
    schema: {type: integer, minimum: 1}
