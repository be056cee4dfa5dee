//! What shows that two drivers offer the same hardware.

#[derive(Clone, Debug, Default)]
pub struct Identity {
    /// In 32 hexadecimal digits.
    pub uuid: Option<String>,
    /// The domain, the bus and the device, as in `0000:c1:00`.
    pub pci_address: Option<String>,
}

impl Identity {
    /// Some drivers give zeros for a UUID that they do not have.
    pub(crate) fn new(uuid: &[u8], pci_address: Option<[u32; 3]>) -> Self {
        let has_uuid = uuid.iter().any(|&byte| byte != 0);
        Self {
            uuid: has_uuid.then(|| uuid.iter().map(|byte| format!("{byte:02x}")).collect()),
            pci_address: pci_address
                .map(|[domain, bus, device]| format!("{domain:04x}:{bus:02x}:{device:02x}")),
        }
    }
}
