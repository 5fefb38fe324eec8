# A32 on ARMv7-A, under the AAPCS. docs/differential.md explains the keys of `abi`.
# In a list of registers, `r0-r3` stands for four.
family: arm            # unicorn's names for the architecture, its mode and the CPU
mode: arm
cpu: arm_cortex_a15
elf_machine: EM_ARM
word_bytes: 4
code_bit: 0            # set in the address of all code
link: lr
general: [r0-r12]
floating: [s0-s31]
spare: [d16-d31]       # 64-bit scratch registers that carry no argument
conditions: apsr_nzcv  # the flags, in its top four bits
float_control: {fpscr: 0x07f79f00}   # the bits that a call must preserve: rounding, flush to zero, default NaN, traps
aliases: {sb: r9, sl: r10, fp: r11, ip: r12}
doubles: d             # d1 is the pair s2, s3
start: {c1_c0_2: 0xf00000, fpexc: 0x40000000}   # switches the floating-point unit on
trap_exceptions: [1, 7]   # unicorn's numbers for an undefined instruction and a breakpoint
nop: 0xe320f000        # four bytes that do nothing
traps:                 # instructions, as little-endian numbers
  - {name: udf, bytes: 4, mask: 0xfff000f0, bits: 0xe7f000f0}
  - {name: bkpt, bytes: 4, mask: 0xfff000f0, bits: 0xe1200070}
thumb_traps:
  - {name: udf, bytes: 2, mask: 0xff00, bits: 0xde00}
  - {name: udf.w, bytes: 4, mask: 0xf000fff0, bits: 0xa000f7f0}
  - {name: bkpt, bytes: 2, mask: 0xff00, bits: 0xbe00}
float_flags: {mask: 0x600, soft: 0x200, hard: 0x400}   # how an ELF header states its float ABI
abi:
  args: [r0-r3]
  result: [r0-r1]
  pairs: even
  stack_align: 8
  float: soft
  float_args: [s0-s15]
  float_result: [s0-s7]
  callee_saved: [r4-r11, s16-s31]
