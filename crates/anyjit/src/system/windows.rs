//! Owners and access control lists. `unix.rs` says what each function is for.

use std::ffi::c_void;
use std::os::windows::ffi::OsStrExt;
use std::os::windows::io::{AsRawHandle, FromRawHandle, OwnedHandle};
use std::path::Path;
use std::ptr::null_mut;
use std::{fs, io};

use windows_sys::Win32::Foundation::{ERROR_SUCCESS, GENERIC_ALL, GENERIC_WRITE, LocalFree};
use windows_sys::Win32::Security::Authorization::{
    ConvertSidToStringSidA, ConvertStringSecurityDescriptorToSecurityDescriptorA, GetNamedSecurityInfoW,
    SDDL_REVISION_1, SE_FILE_OBJECT,
};
use windows_sys::Win32::Security::{
    ACCESS_ALLOWED_ACE, ACE_HEADER, ACL, DACL_SECURITY_INFORMATION, GetAce, GetTokenInformation,
    INHERIT_ONLY_ACE, OWNER_SECURITY_INFORMATION, PSID, SECURITY_ATTRIBUTES, TOKEN_QUERY, TOKEN_USER,
    TokenUser,
};
use windows_sys::Win32::Storage::FileSystem::{
    CreateDirectoryW, DELETE, FILE_APPEND_DATA, FILE_DELETE_CHILD, FILE_WRITE_DATA, WRITE_DAC, WRITE_OWNER,
};
use windows_sys::Win32::System::SystemServices::{ACCESS_ALLOWED_ACE_TYPE, ACCESS_DENIED_ACE_TYPE};
use windows_sys::Win32::System::Threading::{GetCurrentProcess, OpenProcessToken};

/// The security identifiers (SIDs) of the system, of the administrators, and of whoever owns the file.
const TRUSTED: [&str; 3] = ["S-1-5-18", "S-1-5-32-544", "S-1-3-4"];
/// The rights to change a file or a folder's entries, or to get such a right.
const CHANGES: u32 = FILE_WRITE_DATA
    | FILE_APPEND_DATA
    | FILE_DELETE_CHILD
    | DELETE
    | WRITE_DAC
    | WRITE_OWNER
    | GENERIC_WRITE
    | GENERIC_ALL;

pub fn create_private_folder(path: &Path) -> io::Result<()> {
    if path.is_dir() {
        return Ok(());
    }
    path.parent().map_or(Ok(()), fs::create_dir_all)?;
    let user = this_user().ok_or_else(io::Error::last_os_error)?;
    // It inherits nothing. The user, the system and the administrators have all rights to it and to what is in it.
    let rules = format!("D:P(A;OICI;FA;;;{user})(A;OICI;FA;;;SY)(A;OICI;FA;;;BA)\0");
    let mut descriptor = Local(null_mut());
    // SAFETY: both strings end in a zero, and the descriptor is used only once it has been made.
    let is_made = unsafe {
        let has_descriptor = ConvertStringSecurityDescriptorToSecurityDescriptorA(
            rules.as_ptr(),
            SDDL_REVISION_1,
            &mut descriptor.0,
            null_mut(),
        ) != 0;
        let attributes = SECURITY_ATTRIBUTES {
            nLength: size_of::<SECURITY_ATTRIBUTES>() as u32,
            lpSecurityDescriptor: descriptor.0,
            bInheritHandle: 0,
        };
        has_descriptor && CreateDirectoryW(wide(path).as_ptr(), &attributes) != 0
    };
    let error = io::Error::last_os_error();
    // Another process may have made it meanwhile.
    if is_made || path.is_dir() { Ok(()) } else { Err(error) }
}

pub fn is_private(path: &Path) -> bool {
    let (Some(user), Some(writers)) = (this_user(), writers_of(path)) else { return false };
    writers.iter().all(|writer| *writer == user || TRUSTED.contains(&writer.as_str()))
}

/// A new file has its folder's permissions anyway.
pub fn share(_: &mut tempfile::Builder) {}

/// The SIDs of all who may change a file, its owner included. With none, anybody may, or it is not known who.
fn writers_of(path: &Path) -> Option<Vec<String>> {
    let mut descriptor = Local(null_mut());
    let mut owner = null_mut();
    let mut list: *mut ACL = null_mut();
    // SAFETY: the name ends in a zero. The owner and the list lie in the descriptor, which outlives their uses, and
    // an entry is read as one that allows only if its header says so.
    unsafe {
        let status = GetNamedSecurityInfoW(
            wide(path).as_ptr(),
            SE_FILE_OBJECT,
            OWNER_SECURITY_INFORMATION | DACL_SECURITY_INFORMATION,
            &mut owner,
            null_mut(),
            &mut list,
            null_mut(),
            &mut descriptor.0,
        );
        if status != ERROR_SUCCESS || owner.is_null() || list.is_null() {
            return None;
        }
        let mut writers = vec![text_of(owner)?];
        for at in 0..(*list).AceCount {
            let mut entry = null_mut();
            if GetAce(list, at.into(), &mut entry) == 0 {
                return None;
            }
            let header = *entry.cast::<ACE_HEADER>();
            let allowed = entry.cast::<ACCESS_ALLOWED_ACE>();
            match u32::from(header.AceType) {
                // It is only for the files in a folder, and each of those is checked itself.
                _ if u32::from(header.AceFlags) & INHERIT_ONLY_ACE != 0 => {}
                ACCESS_DENIED_ACE_TYPE => {}
                ACCESS_ALLOWED_ACE_TYPE if (*allowed).Mask & CHANGES == 0 => {}
                ACCESS_ALLOWED_ACE_TYPE => writers.push(text_of((&raw mut (*allowed).SidStart).cast())?),
                _ => return None,
            }
        }
        Some(writers)
    }
}

/// The SID of the user whose process this is.
fn this_user() -> Option<String> {
    let mut token = null_mut();
    // Room for a `TOKEN_USER`, and the longest SID after it.
    let mut answer = [0_usize; 16];
    let mut length = size_of_val(&answer) as u32;
    // SAFETY: the token is owned only once it is open, and the answer is read only once it has been filled.
    unsafe {
        if OpenProcessToken(GetCurrentProcess(), TOKEN_QUERY, &mut token) == 0 {
            return None;
        }
        let token = OwnedHandle::from_raw_handle(token);
        let user = answer.as_mut_ptr().cast::<TOKEN_USER>();
        if GetTokenInformation(token.as_raw_handle(), TokenUser, user.cast(), length, &mut length) == 0 {
            return None;
        }
        text_of((*user).User.Sid)
    }
}

/// # Safety
/// The SID must be live.
unsafe fn text_of(sid: PSID) -> Option<String> {
    let mut text = null_mut();
    // SAFETY: on success the text ends in a zero, and is ours to free.
    unsafe {
        if ConvertSidToStringSidA(sid, &mut text) == 0 {
            return None;
        }
        let text = Local(text.cast());
        Some(std::ffi::CStr::from_ptr(text.0.cast()).to_string_lossy().into_owned())
    }
}

fn wide(path: &Path) -> Vec<u16> {
    path.as_os_str().encode_wide().chain([0]).collect()
}

/// Memory that the system has allocated for its caller, or null.
struct Local(*mut c_void);

impl Drop for Local {
    fn drop(&mut self) {
        // SAFETY: this value is the memory's only owner, and null is ignored.
        unsafe { LocalFree(self.0) };
    }
}
