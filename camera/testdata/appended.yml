%YAML 1.2
---
# a comment
M1: !!opencv-matrix
   rows: 3
   cols: 3
   dt: f
   data: !!binary |
      MWYgICAgICAgICAgICAgICAgICAgICAgAADcQgAAAAAAAKJCAAAAAAAA3kIAAGhC
      AAAAAAAAAAAAAIA/
D1: !!opencv-matrix
   rows: 1
   cols: 5
   dt: d
   data: !!binary |
      MWQgICAgICAgICAgICAgICAgICAgICAg7FG4HoXr0b/sUbgeheuxP/yp8dJNYmA/
      /Knx0k1iUL/8qfHSTWJwPw==
M2: !!opencv-matrix
   rows: 3
   cols: 3
   dt: f
   data: !!binary |
      MWYgICAgICAgICAgICAgICAgICAgICAgAADYQgAAAAAAAJpCAAAAAAAA2UIAAHhC
      AAAAAAAAAAAAAIA/
D2: !!opencv-matrix
   rows: 1
   cols: 5
   dt: d
   data: !!binary |
      MWQgICAgICAgICAgICAgICAgICAgICAgoBov3SQG0b+gGi/dJAaxP8WPMXctIV8/
      xY8xdy0hT7/FjzF3LSFvPw==
...
---
R: !!opencv-matrix
   rows: 3
   cols: 3
   dt: d
   data: [ 0.9994375714807413, -0.015296149667630529,
       -0.029842394642916159, 0.01469622591375461, 0.99968753971152291,
       -0.020219888461960229, 0.03014235651985412, 0.019769945646553291,
       0.99935008259996772 ] # in metres
T: !!opencv-matrix
   rows: 3
   cols: 1
   dt: d
   data: [ -0.12, 0.0040000000000000001, -0.0030000000000000001 ]
