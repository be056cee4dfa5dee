//! Opening a vendor's library at run time.

/// Declares `Api`, which has a field for each of a library's functions.
macro_rules! api {
    ($($field:ident = $symbol:literal ($($param:ty),*) -> $result:ty;)*) => {
        pub struct Api {
            $(pub $field: unsafe extern "C" fn($($param),*) -> $result,)*
        }

        impl Api {
            /// The first of these libraries that opens, or the function that it lacks. It is never closed,
            /// because drivers leave threads running.
            pub fn open(paths: &[std::path::PathBuf]) -> Result<Option<&'static Self>, &'static str> {
                // SAFETY: this is the vendor's library, and the types are those in the vendor's header.
                unsafe {
                    let Some(library) = paths.iter().find_map(|path| libloading::Library::new(path).ok()) else {
                        return Ok(None);
                    };
                    let library = Box::leak(Box::new(library));
                    let api = Self { $($field: *library.get($symbol).map_err(|_| $symbol)?,)* };
                    Ok(Some(Box::leak(Box::new(api))))
                }
            }
        }
    };
}

pub(crate) use api;

/// The text in a C array, up to its first zero.
pub(crate) fn text_in(array: &[u8]) -> String {
    let length = array.iter().position(|&byte| byte == 0).unwrap_or(array.len());
    String::from_utf8_lossy(&array[..length]).trim().into()
}
