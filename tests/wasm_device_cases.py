"""Code that a processor faults on, or that looks as if it might, each with the words of our finding or None.

Each is the body of a function that returns nothing. It starts with the address of aligned memory in r11 or x11.
"""

UNALIGNED = {
    "ldrd": "ldrd r0, r1, [r2, #8]",
    "strd": "strd r0, r1, [r2], #8",
    "ldm": "ldm r2!, {r0, r1}",
    "stm": "stmdb r2, {r0, r1, r3}",
    "ldrex": "ldrex r0, [r2]",
}
FLOATING = {"vldr": "vldr s0, [r2]", "vstr": "vstr d0, [r2, #-8]", "vldm": "vldmia r2, {s0-s1}"}
FLOATING["vstm"] = "vstmdb r2!, {d0}"
ANY_ADDRESS = "ldr r0, [r2]; str r0, [r2]; ldrh r0, [r2]; strh r0, [r2]; ldr r0, [r2], #4"
THUMB = "adr r3, 1f + 1; bx r3; .thumb; 1:"


def at(offset, code):
    return f"add r2, r11, #{64 + offset}; {code}; bx lr"


def cases():
    for how, prefix, forms in [
        ("cortex-m3", "", UNALIGNED),
        ("cortex-m4", "", FLOATING),
        ("arm-hard", "", UNALIGNED | FLOATING),
        ("arm-hard", THUMB, UNALIGNED | FLOATING),
    ]:
        for name, code in forms.items():
            yield how, prefix + at(2, code), f"unaligned {name} at f+"
        aligned = (f"add r2, r11, #68; {code}" for code in forms.values())
        yield how, prefix + at(1, "; ".join([ANY_ADDRESS, *aligned])), None
    for how in ("cortex-m3", "arm-hard"):
        yield how, at(1, "cmp r2, r2; it ne; ldrdne r0, r1, [r2]"), None
        yield how, at(1, "cmp r2, r2; itt eq; ldrdeq r0, r1, [r2]; bxeq lr"), "unaligned ldrd"
        yield how, "sub r2, sp, #15; stm r2, {r0, r1}; bx lr", "unaligned stm"
    yield "cortex-m4", at(1, "vmov d0, r0, r2; vmov r0, r2, d0"), None
    yield "cortex-m3", at(1, "movs r0, #0; strh r0, [r2]; tbb [r2, r0]; tbh [r2, r0, lsl #1]"), None
    yield "arm-hard", at(0, "ldrd r0, r1, [r2, #2]"), "unaligned ldrd"
    yield "arm-hard", at(1, "ldrd r0, r1, [r2, #-1]; mov r3, #3; strd r0, r1, [r2, r3]"), None
    yield "arm-hard", at(1, "mov r3, #3; strd r0, r1, [r2, -r3]"), "unaligned strd"
    yield "arm-hard", at(0, "ldrd r0, r1, [r2], #1"), None
    yield "arm-hard", "sub sp, #2; push {r0, r1}; add sp, #10; bx lr", "unaligned stm"
    yield "arm-hard", at(4, "ldrexd r0, r1, [r2]"), "multiple of 8"
    yield "arm-hard", at(1, "vld1.64 {d0}, [r2]; vst1.32 {d0[1]}, [r2]; vld1.16 {d0[]}, [r2]"), None
    yield "arm-hard", at(8, "vld1.64 {d0, d1}, [r2:128]"), "multiple of 16"
    yield "arm-hard", at(2, "vst1.32 {d0[1]}, [r2:32]"), "unaligned vst"
    yield "arm-hard", at(2, "vld2.16 {d0[], d1[]}, [r2:32]"), "unaligned vld"

    # With its low bits dropped, the SP ends a word too low, and the return address is read from the wrong place.
    for down, up in [
        ("sub.w sp, #2", "add.w sp, #2"),
        ("subw sp, sp, #1001", "addw sp, sp, #1001"),
        ("sub.w sp, #258", "add.w sp, #258"),
        ("movs r2, #6; sub sp, sp, r2", "add sp, r2"),
        ("sub r2, sp, #2; mov sp, r2", "add.w sp, #2"),
        ("strh r0, [sp, #-2]!", "ldrh r0, [sp], #2"),
    ]:
        yield "cortex-m3", f"movs r0, #0; push {{r0, lr}}; add sp, #4; {down}; {up}; pop {{pc}}", "unaligned sp"
    yield "cortex-m3", "mov r3, sp; sub.w sp, #260; movs r2, #8; sub sp, sp, r2; add sp, r2; mov sp, r3; bx lr", None
    yield "aarch64", "add x2, x11, #4; ldar w0, [x2]; stlr x0, [x2]; ret", "unaligned stlr"
    yield "aarch64", "add x2, x11, #1; ldarb w0, [x2]; ldp x0, x1, [x2]; ret", None

    yield "cortex-m3", "bic lr, #1; bx lr", "a return without the Thumb bit"
    yield "cortex-m7", "bic lr, #1; push {lr}; pop {pc}", "a return without the Thumb bit"
    yield "cortex-m3", "bic lr, #1; mov pc, lr", None
    yield "cortex-m3", "adr r3, 1f; bx r3; .p2align 2; 1: bx lr", "a jump without the Thumb bit to f+"
    yield "arm-hard", THUMB + "bx lr", None
    yield "arm-hard", THUMB + "mov pc, lr", "a return to Arm code in Thumb state"
