//! Where in a function its probe is cheapest.
//!
//! The kernel emulates a probed push, jump or call. Any other instruction it single-steps, which in
//! a virtual machine can cost ten times as much.

use iced_x86::{
    Decoder, DecoderOptions, FlowControl, Instruction, InstructionInfoFactory, Mnemonic, OpAccess,
    OpKind, Register,
};

const ARGUMENTS: [Register; 6] =
    [Register::RDI, Register::RSI, Register::RDX, Register::RCX, Register::R8, Register::R9];

fn is_emulated(it: &Instruction) -> bool {
    it.mnemonic() == Mnemonic::Push && it.op0_register().is_gpr64()
        || it.op0_kind() == OpKind::NearBranch64
}

/// The offset in a function's `code` of the first instruction that is emulated and can stand for
/// its start, or else 0. Each call passes that instruction once, with the stack and the first
/// `arguments` arguments as they were given.
pub fn cheapest_start(code: &[u8], arguments: usize) -> u64 {
    let all = Vec::from_iter(Decoder::new(64, code, DecoderOptions::NONE));
    let mut factory = InstructionInfoFactory::new();
    let mut changes_nothing = |it: &Instruction| {
        let used = factory.info(it).used_registers().iter();
        let written = used.filter(|it| !matches!(it.access(), OpAccess::Read | OpAccess::CondRead));
        let mut written = written.map(|it| it.register().full_register());
        it.flow_control() == FlowControl::Next
            && !written.any(|it| it == Register::RSP || ARGUMENTS[..arguments].contains(&it))
    };
    let first = all.iter().find(|it| is_emulated(it) || !changes_nothing(it));
    let offset = first.filter(|it| is_emulated(it)).map_or(0, Instruction::ip);
    let is_in_a_loop = all.iter().any(|it| (1..=offset).contains(&it.near_branch_target()));
    if is_in_a_loop { 0 } else { offset }
}

#[cfg(test)]
mod tests {
    use super::cheapest_start;

    const END_BRANCH: &[u8] = &[0xf3, 0x0f, 0x1e, 0xfa];
    const PUSH: &[u8] = &[0x55];
    const LOAD_SECOND_ARGUMENT: &[u8] = &[0x8b, 0x77, 0x0c];
    const GROW_STACK: &[u8] = &[0x48, 0x83, 0xec, 0x08];
    const JUMP_ON: &[u8] = &[0x7d, 0x00];
    const JUMP_BACK_TO_THE_LOAD: &[u8] = &[0x75, 0xfb];
    const RETURN: &[u8] = &[0xc3];

    #[test]
    fn a_probe_moves_only_to_where_it_sees_what_the_start_would() {
        for (code, arguments, offset) in [
            (&[PUSH, JUMP_ON][..], 6, 0),
            (&[END_BRANCH, PUSH], 6, 4),
            (&[LOAD_SECOND_ARGUMENT, JUMP_ON], 1, 3),
            (&[LOAD_SECOND_ARGUMENT, JUMP_ON], 2, 0),
            (&[GROW_STACK, JUMP_ON], 0, 0),
            (&[END_BRANCH, LOAD_SECOND_ARGUMENT, JUMP_BACK_TO_THE_LOAD], 0, 0),
            (&[END_BRANCH, RETURN, PUSH], 0, 0),
            (&[], 0, 0),
        ] {
            assert_eq!(cheapest_start(&code.concat(), arguments), offset, "{code:x?}");
        }
    }
}
