AllCops:
  TargetRubyVersion: 3.1
  NewCops: disable
  SuggestExtensions: false

Layout/LineLength:
  Max: 120

# Size is left to review.
Metrics:
  Enabled: false

Style/Documentation:
  Enabled: false

# Most of these files are evaluated as text, or cut into single lambdas, where the comment has no effect.
Style/FrozenStringLiteralComment:
  Enabled: false

Style/StringLiterals:
  EnforcedStyle: double_quotes

Style/StringLiteralsInInterpolation:
  EnforcedStyle: double_quotes

# Compiled templates carry a copy of each helper that they call, so the short form is used.
Style/LambdaCall:
  EnforcedStyle: braces
  Include: [src/template/handlebars/helpers/*.rb]

# A helper's callers are in the templates that it is compiled into.
Lint/UselessAssignment:
  Exclude: [src/template/handlebars/helpers/*.rb]

# Running a template is what the worker is for.
Security/Eval:
  Exclude: [src/template/erb/worker/*.rb]

# What the worker unmarshals comes from its parent process, over a private socket.
Security/MarshalLoad:
  Exclude: [src/template/erb/worker/*.rb]

# A blank line ends a helper's definition.
Layout/EmptyLineAfterGuardClause:
  Exclude: [src/template/handlebars/helpers/*.rb]

# An error in a template must name the template, not the worker.
Style/EvalWithLocation:
  Exclude: [src/template/erb/worker/worker.rb]
