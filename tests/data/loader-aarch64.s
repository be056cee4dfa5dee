// The source of loader-aarch64.o, which does what loader.ll does, with each relocation that the loader handles:
//   aarch64-linux-gnu-as loader-aarch64.s -o loader-aarch64.o

    .section .rodata
    // This puts the constants on another page than the code, and not at its start.
    .skip 5008
    .balign 16
quad:   .quad 0, 256
double: .quad 128
word:   .word 64
half:   .hword 32
byte:   .byte 16
    .balign 4
distance: .word elsewhere - .

    .section .data.rel.ro, "aw"
    .balign 8
table:  .quad halve, cbrt
elsewhere: .quad 16

    .text
    .type halve, %function
halve:
    fmov d1, 0.5
    fmul d0, d0, d1
    ret
    .size halve, . - halve

    .globl anyjit_entry
    .type anyjit_entry, %function
anyjit_entry:
    stp x29, x30, [sp, -32]!
    stp x0, x2, [sp, 16]
    // The constants add up to 512.
    adrp x9, quad
    ldr q0, [x9, :lo12:quad]
    mov x10, v0.d[1]
    adrp x9, double
    ldr x11, [x9, :lo12:double]
    add x10, x10, x11
    adrp x9, word
    ldr w11, [x9, :lo12:word]
    add x10, x10, x11
    adrp x9, half
    ldrh w11, [x9, :lo12:half]
    add x10, x10, x11
    adrp x9, byte
    ldrb w11, [x9, :lo12:byte]
    add x10, x10, x11
    adrp x9, distance
    add x9, x9, :lo12:distance
    ldrsw x11, [x9]
    ldr x11, [x9, x11]
    add x10, x10, x11
    scvtf d0, x10

    ldr x1, [x1]
    adrp x9, table
    add x9, x9, :lo12:table
    ldr x9, [x9, x1, lsl 3]
    blr x9
    bl log2
    ldp x0, x2, [sp, 16]
    str d0, [x2]
    adrp x9, :got:log2
    ldr x9, [x9, :got_lo12:log2]
    str x9, [x2, 8]
    ldp x29, x30, [sp], 32
    b anyjit_poll
    .size anyjit_entry, . - anyjit_entry
