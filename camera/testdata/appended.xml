<?xml version="1.0"?>
<opencv_storage>
<!-- a comment -->
<M1 type_id="opencv-matrix">
  <rows>3</rows>
  <cols>3</cols>
  <dt>f</dt>
  <data type_id="binary">
    MWYgICAgICAgICAgICAgICAgICAgICAgAADcQgAAAAAAAKJCAAAAAAAA3kIAAGhC
    AAAAAAAAAAAAAIA/
    </data></M1>
<D1 type_id="opencv-matrix">
  <rows>1</rows>
  <cols>5</cols>
  <dt>d</dt>
  <data type_id="binary">
    MWQgICAgICAgICAgICAgICAgICAgICAg7FG4HoXr0b/sUbgeheuxP/yp8dJNYmA/
    /Knx0k1iUL/8qfHSTWJwPw==
    </data></D1>
<M2 type_id="opencv-matrix">
  <rows>3</rows>
  <cols>3</cols>
  <dt>f</dt>
  <data type_id="binary">
    MWYgICAgICAgICAgICAgICAgICAgICAgAADYQgAAAAAAAJpCAAAAAAAA2UIAAHhC
    AAAAAAAAAAAAAIA/
    </data></M2>
<D2 type_id="opencv-matrix">
  <rows>1</rows>
  <cols>5</cols>
  <dt>d</dt>
  <data type_id="binary">
    MWQgICAgICAgICAgICAgICAgICAgICAgoBov3SQG0b+gGi/dJAaxP8WPMXctIV8/
    xY8xdy0hT7/FjzF3LSFvPw==
    </data></D2>
 <!-- resumed -->

<R type_id="opencv-matrix">
  <rows>3</rows>
  <cols>3</cols>
  <dt>d</dt>
  <data>
    0.9994375714807413 -0.015296149667630529 -0.029842394642916159
    0.01469622591375461 0.99968753971152291 -0.020219888461960229
    0.03014235651985412 0.019769945646553291 0.99935008259996772</data></R> <!-- in metres -->
<T type_id="opencv-matrix">
  <rows>3</rows>
  <cols>1</cols>
  <dt>d</dt>
  <data>
    -0.12 0.0040000000000000001 -0.0030000000000000001</data></T>
</opencv_storage>
