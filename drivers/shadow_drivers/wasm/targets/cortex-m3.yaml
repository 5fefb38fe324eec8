# Thumb-2 with no floating-point unit.
like: arm
mode: thumb
cpu: arm_cortex_m3
code_bit: 1
floating: []
spare: []
float_control: {}
start: {}
nop: 0xbf00bf00
traps: []
float_flags: {}
abi:
  float_args: []
  float_result: []
  callee_saved: [r4-r11]
