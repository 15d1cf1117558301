struct Disk;

#[mockall::automock]
impl Disk {
    #[retry_core::retry]
    fn get_size(&self) -> Option<u32> {
        None
    }
}

fn main() {}
